"""Recipes: experiments as resumable stages, with their tables and plots."""
