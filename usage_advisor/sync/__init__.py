"""Work on a live warehouse: set-up (`init`), pulling its log (`sync`) and checks (`doctor`)."""
