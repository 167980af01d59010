"""Read Tableau: workbook and data source files, and the answers of the Metadata API."""
