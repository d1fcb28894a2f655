"""The commands that time, tune and look into a library. They use both the generator and the binding."""
