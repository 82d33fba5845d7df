"""C4.5 Release 8 (Quinlan 1993, 1996): trees, and rule sets drawn from them."""
