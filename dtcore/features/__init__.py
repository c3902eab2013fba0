"""From clips to rows of numbers: how clips are read, learned, scored and summed up."""
