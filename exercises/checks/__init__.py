"""One `check` an exercise. These travel in the blank notebooks, so none holds a solution."""
