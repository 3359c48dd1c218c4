"""What objects and packages need, who provides it, and the order that follows."""
