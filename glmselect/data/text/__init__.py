"""From lines of text or a workbook to a rectangle of cells."""
