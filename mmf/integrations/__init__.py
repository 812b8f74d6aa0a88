"""The front end before other programs: one module a foreign recognizer or framework."""
