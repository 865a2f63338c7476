"""What every part uses: arrays, errors, threads, compiled vectors, records, whole-file writes."""
