"""Models of hardware: the split multiply, tensor cores, Ascend and Spyre."""
