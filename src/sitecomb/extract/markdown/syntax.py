"""Has the patterns for reading the Markdown that this package writes."""

# The markers of the lists and quotes that hold a line.
CONTAINERS = r"(?:[ >]|- |\d{1,9}[.)] )*+"
# Starting each branch of a pattern with a literal lets the search skip ahead.
# The first alternative is only a quicker way to match the commonest span.
CODE_SPAN = r"`(?:[^`\n]++`(?!`)|(?P<ticks>`*+)(?:[^`\n]++|(?!`(?P=ticks)(?!`))`++)*+`(?P=ticks))"
# A target holds no space or angle bracket, and its parentheses are balanced and one deep.
TARGET = r"[^\0- ()]*+(?:\([^\0- ()]*+\)[^\0- ()]*+)*+"
