"""`python -m grader` is the same as `svmgrade`."""

from grader.cli import main

main()
