"""Reading and writing the tables of users."""
