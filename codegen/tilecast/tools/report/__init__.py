"""`tilecast report`: one self-contained HTML page of measured times."""
