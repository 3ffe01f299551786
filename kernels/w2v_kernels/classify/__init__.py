"""The layers and optimisers of classifiers and taggers."""
