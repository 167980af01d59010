"""From SQL text to statements: tokens, boundaries, blocks and syntax trees."""
