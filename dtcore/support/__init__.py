"""What every layer needs: argument checks, thread counts, memory limits and progress bars."""
