"""The classroom page: plans, worksheets, polls and printing."""
