"""What joins data and components: the registry, the problem and the objective."""
