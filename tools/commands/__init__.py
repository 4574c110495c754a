"""One module for each subcommand of ./dev."""
