"""Fills grades into the sheet that a TA downloaded from Canvas or Moodle."""
