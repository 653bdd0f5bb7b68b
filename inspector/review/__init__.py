"""The facts about a skill that the person who must approve it wants. Nothing here judges them."""
