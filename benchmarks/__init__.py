"""Measurements and studies. Run each as a module, from the top folder."""
