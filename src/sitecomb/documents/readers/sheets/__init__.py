"""Reads Excel's workbooks, giving each cell both as it is shown and by its value."""
