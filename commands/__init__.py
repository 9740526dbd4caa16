"""One file a subcommand of `precision-lab`: its arguments, progress and printing."""
