"""What every layer shares: errors, limits, arrays, alphabets and progress. Nothing here knows a model."""
