from w2vcli.cli.main import main

main()
