"""From stored runs to statistics: summaries, curves, comparisons, growth and bounds."""
