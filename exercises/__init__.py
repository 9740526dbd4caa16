"""Notebooks in which the student writes the real thing. No Streamlit."""
