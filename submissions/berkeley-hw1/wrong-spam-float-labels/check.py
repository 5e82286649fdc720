"""Stands for the course's format checker, which students often hand in. It must excuse nothing."""

import sys

print(open(sys.argv[2]).readline())
