"""What Giant Swarm's App platform makes of an App. docs/app-platform.md has the rules in prose."""
