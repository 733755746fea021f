"""FigureMapping of one signal or one processor: response, loudness, level, tone, dynamics and decay."""
