"""Times candidates into tuning tables, joins the tables, and cuts a config down by them."""
