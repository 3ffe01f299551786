from w2vcli.cli.main import main

if __name__ == "__main__":
    main()
