"""From a check and Evidence to a Result. A check changes nothing and calls no agent."""
