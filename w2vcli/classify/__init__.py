"""What vectors are worth on real tasks: text classifiers and entity taggers."""
