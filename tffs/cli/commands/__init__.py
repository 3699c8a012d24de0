"""One module for each command, or pair of twins, imported only when it is run."""
