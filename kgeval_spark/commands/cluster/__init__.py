"""Getting ready for a long job: `doctor` checks the set-up, and `bundle` packs the code for spark-submit."""
