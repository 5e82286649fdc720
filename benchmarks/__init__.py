"""Times svmgrade beside other notebook graders. docs/benchmarks.md gives the method."""
