"""What a warehouse session knows between statements, and the lasting lineage that it leaves."""
