"""From audio to words: densities, the decoder, grammars, streams and alignment."""
