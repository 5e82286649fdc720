"""The built-in rubrics, a folder each."""
