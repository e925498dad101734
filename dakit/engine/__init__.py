"""The contracts that methods follow, and the one loop that trains them."""
