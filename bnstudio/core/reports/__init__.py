"""Result views, figures and the HTML report."""
