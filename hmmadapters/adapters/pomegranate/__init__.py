"""The pomegranate plugin. Importing anything in here loads torch and pomegranate."""
