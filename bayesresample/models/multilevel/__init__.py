"""Regression with group terms.

``groupings`` encodes the terms and ``scales`` names their parameters. ``target`` puts the model in standard
units for the two engines, ``fit`` runs one, and ``result`` answers questions.
"""
