@problemName sample
@univariate true
@equalLength false
@missing true
@classLabel true up down
@data
1,?,3.5:up
4,5:down
