from w2vcli.plots.charts import check_picture as check_picture
