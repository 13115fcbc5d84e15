"""What ties the assets to Dagster and to the lake."""
