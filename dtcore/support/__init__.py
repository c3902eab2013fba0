"""What every layer needs: checks, resources, the parallel map, progress and atomic writes."""
