"""Read Power BI: scan results, semantic models, dataflows and reports."""
