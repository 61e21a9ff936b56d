"""The kinds of agent, behind one protocol. None of them sees a check."""
