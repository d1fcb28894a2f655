"""What an instance is made of: shapes, data types, layouts, matrix instructions and targets."""
