"""What results come to: the gate's verdict, the findings and the page."""
